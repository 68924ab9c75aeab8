"""What any program needs: checks on values, missing extras, memory, and Ctrl-C."""
