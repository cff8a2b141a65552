(class_declaration declaration_kind: ["class" "struct" "actor"] @keyword name: (_) @name (#set! kind class)) @definition
(class_declaration declaration_kind: "enum" @keyword name: (_) @name (#set! kind enum)) @definition
(class_declaration
  declaration_kind: "extension" @keyword name: (_) @name @type
  (#set! narrow "\\W*(?:(?P<owner>[\\w.]+)\\.)?(?P<name>\\w+)") (#set! kind section)) @definition
(protocol_declaration name: (_) @name (#set! kind interface) (#set! keyword protocol)) @definition
(typealias_declaration "typealias" @keyword . (type_identifier) @name "=" . (_) @type (#set! kind type)) @definition
(associatedtype_declaration "associatedtype" @keyword . (type_identifier) @name (#set! kind type)) @definition
([(function_declaration) (protocol_function_declaration)] @definition @name
 (#set! narrow "(?s:.*?)\\bfunc\\s+(?P<name>[\\w`]+|[^\\s(]+)") (#set! kind function))
(init_declaration "init" @name (#set! kind method)) @definition
(deinit_declaration "deinit" @name (#set! kind method)) @definition
(subscript_declaration "subscript" @name (computed_property) @body (#set! kind method)) @definition
(source_file (property_declaration name: (pattern (simple_identifier) @name)) @definition (#set! kind constant))
(property_declaration
  name: (pattern (simple_identifier) @name) computed_value: (_) @body
  (#set! kind method) (#set! outermost)) @definition
([(class_body (property_declaration name: (pattern (simple_identifier) @name)) @definition)
  (enum_class_body (property_declaration name: (pattern (simple_identifier) @name)) @definition)
  (protocol_property_declaration name: (pattern (simple_identifier) @name)) @definition
  (enum_entry name: (simple_identifier) @name) @definition]
 (#set! kind field))

([(property_declaration (pattern (simple_identifier) @describes) . (type_annotation) @type)
  (protocol_property_declaration (pattern (simple_identifier) @describes) . (type_annotation) @type)])
(class_declaration
  declaration_kind: "extension" name: (_) @type body: (_ (function_declaration) @describes))

(import_declaration (identifier) @import (#set! name "*"))
