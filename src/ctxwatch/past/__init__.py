"""Past sessions as the commands that look back see them: summarised, filtered and grouped."""
