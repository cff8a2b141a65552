(class_specifier
  name: (_) @name body: (_)
  (#set! narrow "(?:(?P<owner>\\w+(?:<[^<>]*>)?(?:::\\w+)*)::)?(?P<name>\\w+)") (#set! kind class)) @definition
(namespace_definition name: (_) @name (#set! kind module) (#set! keyword namespace)) @definition
(alias_declaration name: (_) @name @signature type: (_) @type (#set! kind type) (#set! keyword using)) @definition
(concept_definition name: (_) @name @signature (#set! kind interface) (#set! keyword concept)) @definition
; GoogleTest and its kin.
(function_definition
  !type declarator: (function_declarator declarator: (identifier) @keyword) @name @body
  (#match? @name "^[A-Z_]*TEST[A-Z_]*\\(\\w+,\\s*\\w+\\)$")
  (#set! narrow "\\w+\\((?P<owner>\\w+),\\s*(?P<name>\\w+)") (#set! kind function)) @definition

(template_declaration parameters: (_) @attribute @generics)
((using_declaration (qualified_identifier) @import) @using (#not-match? @using "^using\\s+namespace\\b") (#set! paths "::"))
(using_declaration "namespace" [(identifier) (qualified_identifier)] @import (#set! name "*"))
