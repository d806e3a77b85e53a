"""The parts that operations are made of: the edit, the workspace, searching and placement."""
