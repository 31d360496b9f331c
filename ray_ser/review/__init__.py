"""The local web app in which people listen to calls, search and compare them, and label their turns."""
