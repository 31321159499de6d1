"""The worker, which runs sessions and their browsers. Web code reaches it only through the database and the bus."""
