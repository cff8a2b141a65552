(function_declaration name: (_) @name (#set! kind function)) @definition
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name
  (#set! kind method)) @definition
(method_elem name: (_) @name (#set! kind method)) @definition

(type_spec name: (_) @name (#set! kind type)) @definition
(type_alias name: (_) @name (#set! kind type)) @definition
(type_spec name: (_) @name type: (struct_type) @body (#set! kind class) (#set! keyword struct)) @definition
(type_spec
  name: (_) @name type: (interface_type) @body
  (#set! kind interface)) @definition
(field_declaration !name type: (_) @base)
(interface_type (type_elem . [(type_identifier) (qualified_type) (generic_type)] @base .))

(source_file
  [(const_declaration (const_spec (identifier) @name) @definition)
   (var_declaration
     [(var_spec (identifier) @name) @definition (var_spec_list (var_spec (identifier) @name) @definition)])]
  (#not-eq? @name "_") (#set! kind constant))

(import_spec !name path: (_) @import (#set! binds "(\\w+)(?:[./]v\\d+|[.-]go)?$"))
(import_spec name: [(package_identifier) (blank_identifier)] @import.alias path: (_) @import)
(import_spec name: (dot) path: (_) @import (#set! name "*"))

; Uses
(identifier) @use
[(type_identifier) (field_identifier)] @field
(qualified_type package: (_) @receiver @field name: (_) @member)
(selector_expression operand: (_) @receiver field: (_) @member)
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
(keyed_element key: (literal_element (identifier) @key))
(composite_literal
  type: [(map_type) (array_type) (slice_type) (implicit_length_array_type)]
  body: (literal_value (keyed_element key: (literal_element (identifier) @read))))
(import_spec name: (package_identifier) @use @importing)
(field_declaration name: (_) @write)

[(function_declaration) (method_declaration) (func_literal) (function_type) (method_elem) (block)
 (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement) (expression_case)
 (type_case) (communication_case) (default_case)] @scope
(parameter_list (parameter_declaration (identifier) @bind type: (_) @type)) @declaration
(variadic_parameter_declaration name: (_) @bind)
(var_spec (identifier) @bind type: (_)? @type) @declaration
(const_spec (identifier) @bind)
(short_var_declaration left: (expression_list (identifier) @bind)) @declaration
(short_var_declaration
  left: (expression_list . (identifier) @bind)
  right: (expression_list
    . [(composite_literal type: (_) @type)
       (unary_expression operand: (composite_literal type: (_) @type))
       (type_assertion_expression type: (_) @type)
       (call_expression function: (_) @constructor)]))
(short_var_declaration
  left: (expression_list . (identifier) @bind)
  right: (expression_list . (call_expression function: (_) @new arguments: (argument_list (_) @type)))
  (#eq? @new "new"))
(range_clause left: (expression_list (identifier) @bind)) @declaration
(receive_statement left: (expression_list (identifier) @bind)) @declaration
(type_switch_statement alias: (expression_list (identifier) @bind))
(assignment_statement left: (expression_list [(identifier) @write (selector_expression field: (_) @write)]))
