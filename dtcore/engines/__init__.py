"""The databases' drivers, each behind one interface."""
