"""Saves the PDFs that a tab would show, and shows them as pages that can be read and photographed."""
