; Elements, in JavaScript and TSX.
