"""The arena's boards as pictures, text and pages."""
