(class_definition name: (_) @name (#set! kind class)) @definition
(object_definition name: (_) @name (#set! kind class) (#set! keyword object)) @definition
(package_object name: (_) @name (#set! kind module) (#set! keyword "package object")) @definition
(trait_definition name: (_) @name (#set! kind interface) (#set! keyword trait)) @definition
(enum_definition name: (_) @name (#set! kind enum)) @definition
(type_definition name: (_) @name (#set! kind type)) @definition
(function_definition name: (_) @name (#set! kind function)) @definition
(function_declaration name: (_) @name (#set! kind function)) @definition
(given_definition name: (_) @name (#set! kind constant)) @definition
(compilation_unit (val_definition pattern: (identifier) @name) @definition (#set! kind constant))
(object_definition
  body: (_ (val_definition pattern: (identifier) @name) @definition) (#set! kind constant) (#set! outermost))

((import_declaration) @import (#set! paths ".") (#set! narrow "import\\s+(?P<import>(?s:.+))"))

; Uses
(identifier) @use
(type_identifier) @field
(field_expression value: (_) @receiver field: (identifier) @member)
(stable_type_identifier . (_) @receiver (type_identifier) @member)
(call_expression function: [(identifier) @call (field_expression field: (_) @call)])
(generic_function function: [(identifier) @call (field_expression field: (_) @call)])
(infix_expression left: (_) @receiver operator: (identifier) @member @call)
(instance_expression (type_identifier) @call)
(arguments (assignment_expression left: (identifier) @key))
[(import_declaration) (package_identifier)] @importing

[(function_definition) (function_declaration) (lambda_expression) (block) (case_clause) (for_expression)] @scope
(template_body) @scope.module
(parameter name: (_) @bind type: (_) @type)
(class_parameter name: (_) @write)
(binding name: (_) @bind)
(lambda_expression parameters: (identifier) @bind)
(val_definition pattern: (identifier) @bind type: (_)? @type)
(var_definition pattern: (identifier) @bind type: (_)? @type)
(val_definition pattern: (identifier) @bind value: (instance_expression . (_) @constructor))
(typed_pattern pattern: (identifier) @bind type: (_) @type)
([(tuple_pattern (identifier) @bind) (case_class_pattern pattern: (identifier) @bind)
  (case_clause pattern: (identifier) @bind) (enumerator . (identifier) @bind)]
 (#match? @bind "^[a-z_]"))
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])
