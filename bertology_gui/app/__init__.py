"""The main window, its menus and panes, and the dialogs of projects, lessons and libraries."""
