; Also read for C++. A name can lie any number of declarators deep, so `narrow` finds it in their text.

(declaration
  type: (_)? @type declarator: (init_declarator declarator: (_) @name)
  (#set! tagged) (#set! narrow "(?=(?P<untyped>[^(]*\\()?)(?P<pointer>[*&]*)(?:const\\b|[\\s*&(])*(?:(?P<owner>[\\w:<>, ]+)::)?(?P<name>\\w+)")
  (#set! kind constant) (#set! outermost)) @definition
([(translation_unit (declaration type: (_) @type declarator: (_) @name) @definition)
  (declaration_list (declaration type: (_) @type declarator: (_) @name) @definition)]
 (#not-match? @name "[(={]")
 (#set! tagged) (#set! narrow "(?P<pointer>[*&]*)(?:const\\b|[\\s*&])*(?:(?P<owner>[\\w:<>, ]+)::)?(?P<name>\\w+)")
 (#set! kind constant) (#set! outermost))

([(function_definition type: (_)? @returns declarator: (_) @name @signature)
  (declaration type: (_)? @returns declarator: (_) @name @signature) @prototype
  (field_declaration type: (_)? @returns declarator: (_) @name @signature) @prototype] @definition
 (#not-match? @prototype "^[A-Z0-9]+_[A-Z0-9_]+\\([^;]*\\);$")
 (#match? @name "^[^=(]*(?:\\(|operator)")
 (#set! narrow "(?:const\\b|[A-Z_]{2,}\\s+(?=[a-z])|[\\s*&]|\\((?=\\s*\\*[\\s*]*\\w+\\s*\\(|\\w+\\)))*(?:(?P<owner>[^()]+)::\\s*)?(?P<name>operator\\b\\s*(?:\\(\\)|[^(]*[^(\\s])|~?\\w+)(?:<[^()]*>|\\))?\\s*(?:\\(|(?<=\\s)[A-Z_]+ ?\\(\\()")
 (#set! kind function) (#set! owned method) (#set! outermost))

(type_definition
  type: (_) @type declarator: (_) @name @body
  (#set! tagged) (#set! narrow "(?=(?P<untyped>[^(]*\\()?)(?P<pointer>[*&]*)(?:const\\b|[A-Z_]+\\s*\\*|[\\s*&(]|[\\w:]+::)*(?P<name>\\w+)")
  (#set! kind type) (#set! keyword typedef)) @definition
(type_definition
  type: (enum_specifier !name) . declarator: (type_identifier) @name @body
  (#set! kind enum) (#set! keyword typedef)) @definition
(struct_specifier
  name: (_) @name body: (_)
  (#set! narrow "(?:(?P<owner>\\w+(?:<[^<>]*>)?(?:::\\w+)*)::)?(?P<name>\\w+)") (#set! kind class) (#set! keyword struct)) @definition
(union_specifier name: (_) @name body: (_) (#set! kind class) (#set! keyword union)) @definition
(enum_specifier name: (_) @name body: (_) (#set! kind enum)) @definition
(preproc_def name: (_) @name value: (_) (#set! kind constant) (#set! outermost)) @definition
(preproc_function_def name: (_) @name parameters: (_) @signature (#set! kind function)) @definition

(field_declaration
  type: (_) @type declarator: (_) @name
  (#set! narrow "(?=(?P<untyped>[^(]*\\()?)(?P<pointer>[*&]*)(?:const\\b|[\\s*&]|\\([\\w\\s:]*\\*)*(?P<name>\\w+)\\s*(?:[\\[)]|$)")
  (#set! kind field) (#set! tagged)) @definition
(enumerator name: (_) @name (#set! kind field)) @definition
; A type that only its typedef names.
(type_definition
  type: (_ !name body: (_ [(field_declaration declarator: (_) @describes) (enumerator name: (_) @describes)]))
  . declarator: (_) @after)

(preproc_include path: (_) @import (#set! name "*"))

; A macro that opens a test. Its title is its first string, else the second of two words, else the first.
([(function_definition !type declarator: (function_declarator declarator: (identifier) @keyword parameters: (_) @name))
  (function_definition type: (type_identifier) @keyword declarator: (parenthesized_declarator) @name)] @definition
 (#match? @keyword "^((\\w+_)?U?TEST(_\\w+)?|Test|SCENARIO\\w*)$")
 (#set! narrow "\\((?:[^\"]*(?=\")|(?:\\w+,\\s*)?(?=\\w+\\s*\\))|\\s*)(?P<name>\"(?:\\\\.|[^\"\\\\])*\"|\\w+)")
 (#set! kind test))
(function_definition
  !type declarator: (function_declarator declarator: (identifier) @keyword parameters: (_) @name)
  (#match? @keyword "^BOOST_\\w+_TEST_CASE") (#set! narrow "\\(\\s*(?P<name>\\w+)") (#set! kind test)) @definition
