"""Running a trained pipeline over a user's file, a batch of rows at a time."""
