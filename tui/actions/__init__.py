"""The one list of actions, and the handlers of those that need no dialog."""
