"""What the searches of several families share."""
