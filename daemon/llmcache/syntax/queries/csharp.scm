(namespace_declaration name: (_) @name (#set! kind module) (#set! keyword namespace)) @definition
(file_scoped_namespace_declaration
  name: (_) @name @signature (#set! kind module) (#set! keyword namespace) (#set! ends file)) @definition
(class_declaration name: (_) @name (#set! kind class)) @definition
(struct_declaration name: (_) @name (#set! kind class) (#set! keyword struct)) @definition
(record_declaration name: (_) @name (#set! kind class) (#set! keyword record)) @definition
(interface_declaration name: (_) @name (#set! kind interface)) @definition
(enum_declaration name: (_) @name (#set! kind enum)) @definition
(delegate_declaration type: (_) @returns name: (_) @name (#set! kind type) (#set! keyword delegate)) @definition

(method_declaration returns: (_) @returns name: (_) @name (#set! kind method)) @definition
(local_function_statement type: (_) @returns name: (_) @name (#set! kind function)) @definition
(constructor_declaration name: (_) @name parameters: (_) @signature (#set! kind method)) @definition
(destructor_declaration name: (_) @name (#set! kind method) (#set! label "~{name}")) @definition
([(operator_declaration) (conversion_operator_declaration)] @definition @name
 (#set! narrow "(?s:.*?)\\b(?P<name>operator\\b[^(]*[^(\\s])") (#set! kind method))
(indexer_declaration type: (_) @returns "this" @name parameters: (_) @signature (#set! kind method)) @definition
(property_declaration type: (_) @returns @type name: (_) @name @signature (#set! kind method)) @definition
(field_declaration
  (modifier) @modifier (variable_declaration type: (_) @type (variable_declarator name: (_) @name))
  (#eq? @modifier "const") (#set! kind constant)) @definition
([(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name)))
  (event_field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name)))
  (event_declaration type: (_) @type name: (_) @name)
  (enum_member_declaration name: (_) @name)] @definition
 (#set! kind field))
([(record_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @definition))
  (class_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @definition))
  (struct_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @definition))]
 (#set! kind field))

(using_directive !name [(identifier) (qualified_name)] @import (#set! name "*"))
(using_directive name: (_) @import.alias (_) @import .)

(attribute
  name: (_) @name @method (attribute_argument_list . (attribute_argument . (string_literal) @path))?
  (#match? @method "^(Route|Http(Get|Post|Put|Patch|Delete|Head|Options))$") (#set! decorates))
(invocation_expression
  function: (member_access_expression name: (_) @method)
  arguments: (argument_list . (argument (string_literal) @name @path)) @definition
  (#match? @method "^Map(Get|Post|Put|Patch|Delete)$") (#set! kind route))
