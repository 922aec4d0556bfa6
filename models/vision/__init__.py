"""What all later stages share: working view, quality, head motion, wear, maps and schedule."""
