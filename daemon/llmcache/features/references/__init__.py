"""Works out what a name refers to, which files import which, and where a symbol is used."""
