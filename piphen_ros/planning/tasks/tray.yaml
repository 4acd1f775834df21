# All cups onto the tray.
version: 1
name: tray
goals:
  - {object: cup, count: all, onto: tray}
