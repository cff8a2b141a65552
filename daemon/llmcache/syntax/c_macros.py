"""Matches the directives and macros that mislead the grammars of C and C++."""

# `Q_OBJECT`, `WINAPI` or `__wur`; but not `__restrict` or `__off_t`.
NAME = r"(?=[A-Z_])(?:_*[A-Z][A-Z0-9]*+_[A-Z0-9_]*+|[A-Z]{4,}+|__(?!restrict|\w*_t\b)\w++)\b"
# `(a, f(b))`, up to three deep; or nothing.
ARGUMENTS = r"(?:[ ]?\((?:[^();{}]|\((?:[^();{}]|\([^();{}]*\))*+\))*+\))?+"
MACRO = NAME + ARGUMENTS

# `#else` and `int f(long a) {`, where the first branch has opened the same brace.
SECOND_BRANCH = r"#[ \t]*el(?:se|if)[^#{}]*+\{[^#{}]*+(?=#[ \t]*e)"

DIRECTIVE = r"""(?x) \# (?<![^\s]\#) [ \t]*
    (?: if[ ]0\b (?:.*\n)+? [ \t]*\#[ \t]*(?:endif|el)  # `#if 0`, with the code under it
      | if | el | endif | pragma )                      # `#ifdef A` alone, so that every branch is read
    (?: \\\n | [^/\n] | /(?![/*]) )*                    # the rest of the line, up to a comment
"""

# The `OF(…)` of `int deflate OF((int flush));`
PARAMETER_WRAPPER = r" (?:OF|_+P|[A-Z_]*(?:ARGS?|PARAMS|PROTO)) ?\((?P<kept>\([^;{}#]*\))\)(?=;)"

AT_LINE_START = rf"""(?x) \n[ \t]*+ (?:(?:static|extern|inline)[ ])? (?:{MACRO}[ ]+){{0,3}} {MACRO}
    (?= [ \t]*\n (?![ \t]*(?:[{{}}:=|&+?]|[\w:]+\s*[(,]))   # `Q_OBJECT` alone, unless the next line goes on
      | [ \t]+ (?:const[ ])?+ [\w:]+ (?:<|[\s*&]+\(?[\w~])  # `SHOP_API int size(`
      | (?:(?<=INLINE)|(?<=_API)|(?<=EXPORT)) [ ]+ ~?\w+\(  # `V8_INLINE ~Basket(`
    )"""

IN_DECLARATION = rf"""(?x) [ ] (?=[A-Z_][A-Z_a-z0-9]) (?:
    # `class SHOP_API Basket :`
      (?:(?<=class[ ])|(?<=struct[ ])) (?:[A-Z_][A-Z0-9_]++ {ARGUMENTS} \s+(?=\w))+
      (?=(?!final\b) \w[\w:]*+ \s* (?:final\b|:|<|\{{(?!\}})))
    # `void PRINTF_FORMAT(1, 2) log(` and `HANDLE WINAPI open(`
    | (?:(?<=void[ ])|(?<=int[ ])|(?<=\*[ ])|(?=[A-Z_]*(?:EXPORT|API\b|CALL\b|DECL\b|INLINE\b)))
      (?<!define[ ]) {MACRO} (?=\s+\w+\s*\()
    # `int size_ GUARDED_BY(mutex_);`
    | (?<=\w_[ ]) {MACRO} (?=;|[ ]=)
    # `char *name UNUSED` and `char FAR *name`
    | (?<!define[ ]) (?:[A-Z_]*UNUSED|__unused|FAR(?=[ ]?\*))\b (?!\()
    )"""

# But not the cast in `(int) MAX_SIZE;`, nor a test below a comment that ends with a bracket.
AFTER_PARAMETERS = rf"""(?x) (?P<kept>\)(?:[ ]const)?)
    (?: (?:\s+ (?=__|\w*(?:EXCEPT|THROW)) {MACRO})++ (?=\s*[;{{])      # `int size() const NOEXCEPT;`
      | (?:\s+ (?!\w*TEST) {MACRO})++                                  # `void lock() REQUIRES(mutex_);`
        (?=\s*(?:\{{|:[ ]|=[ ]0|override)|(?<=\));)
    )"""

C_MACROS = (SECOND_BRANCH, DIRECTIVE, PARAMETER_WRAPPER, AT_LINE_START, IN_DECLARATION, AFTER_PARAMETERS)
