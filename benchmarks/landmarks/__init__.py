"""Descriptors, landmarks and people in artwork."""
