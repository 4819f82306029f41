"""The questions to ask a new user, and a simulation of what each one gains."""
