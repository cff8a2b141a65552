"""Works out what a name in code stands for, by following the types of the values that lead to it."""
