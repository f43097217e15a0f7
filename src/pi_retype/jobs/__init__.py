"""Work in the background: runs that outlast their foreground time, and servers and watchers."""
