"""The compiled game. Compiled code checks no bounds, so its callers check what they give it."""
