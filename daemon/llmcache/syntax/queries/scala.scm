(class_definition name: (_) @name (#set! kind class)) @definition
(object_definition name: (_) @name (#set! kind class) (#set! keyword object)) @definition
(package_object name: (_) @name (#set! kind module) (#set! keyword "package object")) @definition
(trait_definition name: (_) @name (#set! kind interface) (#set! keyword trait)) @definition
(enum_definition name: (_) @name (#set! kind enum)) @definition
(type_definition name: (_) @name type: (_)? @type (#set! kind type)) @definition
(function_definition name: (_) @name (#set! kind function)) @definition
(function_declaration name: (_) @name (#set! kind function)) @definition
(given_definition name: (_) @name return_type: (_)? @type (#set! kind constant)) @definition
(compilation_unit (val_definition pattern: (identifier) @name type: (_)? @type) @definition (#set! kind constant))
(object_definition
  body: (_ (val_definition pattern: (identifier) @name type: (_)? @type) @definition)
  (#set! kind constant) (#set! outermost))
(template_body
  [(val_definition pattern: (identifier) @name type: (_)? @type) (val_declaration name: (_) @name type: (_) @type)
   (var_definition pattern: (identifier) @name type: (_)? @type) (var_declaration name: (_) @name type: (_) @type)]
  @definition (#set! kind field))
; Every method can read a class's parameters.
(class_parameter name: (_) @name type: (_)? @type (#set! kind field) (#set! in field)) @definition
([(simple_enum_case name: (_) @name) (full_enum_case name: (_) @name)] @definition (#set! kind field))

(extension_definition parameters: (_ (parameter type: (_) @type)) body: (function_definition name: (_) @describes))
(class_definition
  (modifiers "implicit") class_parameters: (_ . (class_parameter type: (_) @type))
  body: (_ (function_definition name: (_) @describes)))
(instance_expression . (_) @bases (template_body (function_definition name: (_) @describes)))

((import_declaration) @import (#set! paths ".") (#set! narrow "import\\s+(?P<import>(?s:.+))"))

; ScalaTest, MUnit and specs2.
(call_expression
  function: (call_expression function: (identifier) @keyword arguments: (arguments . (string) @name)) arguments: (block)
  (#any-of? @keyword "test" "describe" "it" "ignore" "property" "Feature" "Scenario") (#set! kind test)) @definition
(infix_expression
  left: [(string) @name (infix_expression right: (string) @name)] operator: (_) @verb right: (block)
  (#any-of? @verb "in" "should" "must" "when" "can" ">>") (#set! kind test)) @definition
