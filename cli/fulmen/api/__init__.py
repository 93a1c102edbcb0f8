"""The functions that `import fulmen` offers, and the work that the commands share with them."""
