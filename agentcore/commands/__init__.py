"""The command language: text in, typed actions out."""
