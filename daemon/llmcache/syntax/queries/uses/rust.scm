(identifier) @use
[(type_identifier) (field_identifier)] @field
(field_expression value: (_) @receiver field: (field_identifier) @member)
(scoped_identifier path: (_) @receiver name: (identifier) @member)
(scoped_identifier path: (identifier) @field)
(scoped_type_identifier path: (_) @receiver name: (_) @member)
(scoped_type_identifier path: (identifier) @field)
(call_expression function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(generic_function function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(macro_invocation macro: (identifier) @call @field)
(token_tree (identifier) @call . (token_tree . "("))
(token_tree [(identifier) (self) (token_tree)] @receiver . ["." "::"] . (identifier) @member)
(field_initializer field: (_) @key)
(field_declaration name: (_) @write)
[(use_declaration) (extern_crate_declaration)] @importing

[(function_item) (function_signature_item) (closure_expression) (block) (for_expression) (match_arm)
 (if_expression) (while_expression)] @scope
(parameter pattern: (identifier) @bind type: (_) @type)
(let_declaration pattern: (identifier) @bind type: (_)? @type) @declaration
(let_declaration
  pattern: (identifier) @bind
  value: [(struct_expression name: (_) @constructor)
          (call_expression function: (scoped_identifier path: (_) @constructor name: (_) @new))]
  (#match? @new "^(new|default|from|with_)"))
(closure_parameters (identifier) @bind)
(for_expression pattern: (identifier) @bind)
([(tuple_pattern (identifier) @bind) (tuple_struct_pattern "(" (identifier) @bind) (slice_pattern (identifier) @bind)
  (ref_pattern (identifier) @bind) (mut_pattern (identifier) @bind) (reference_pattern (identifier) @bind)
  (match_pattern . (identifier) @bind) (field_pattern pattern: (identifier) @bind)]
 (#match? @bind "^[a-z_]"))
(shorthand_field_identifier) @bind
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])
