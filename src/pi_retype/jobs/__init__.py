"""Servers and watchers: commands that go on after the stage that started them."""
