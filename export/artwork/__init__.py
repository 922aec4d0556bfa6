"""Fine-tune a detector of people in artwork (Westlake, chapter 5)."""
