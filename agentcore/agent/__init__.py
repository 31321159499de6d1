"""The agent: it observes the page, asks the model and executes its actions."""
