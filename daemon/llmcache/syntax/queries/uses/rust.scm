(identifier) @use
[(type_identifier) (field_identifier)] @field
(field_expression value: (_) @receiver field: (field_identifier) @member)
(scoped_identifier path: (_) @receiver name: (identifier) @member)
(scoped_identifier path: (identifier) @field)
(scoped_type_identifier path: (_) @receiver name: (_) @member)
(scoped_type_identifier path: (identifier) @field)
(scoped_identifier path: [(self) (super) (crate) (scoped_identifier name: (super))] @module)
(scoped_type_identifier path: [(self) (super) (crate) (scoped_identifier name: (super))] @module)
(call_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(generic_function function: (_) @from type_arguments: (_) @type_arguments) @value
(macro_invocation macro: (identifier) @call @field)
(token_tree (identifier) @call @from . (token_tree . "(") @value (#set! steps call))
[(token_tree "fn" . (identifier) @define) (token_repetition "fn" . (identifier) @define)]
(token_tree (token_tree) @from . "?" @value (#set! steps try))
(token_tree [(identifier) (self) (token_tree) "?"] @receiver . ["." "::"] . (identifier) @member)
(struct_expression name: (_) @receiver body: (_ (field_initializer field: (field_identifier) @key @member)))
(field_declaration name: (_) @write)
[(use_declaration) (extern_crate_declaration)] @importing

[(function_item) (function_signature_item) (closure_expression) (block) (for_expression) (match_arm)
 (if_expression) (while_expression)] @scope
(parameter pattern: (identifier) @bind)
(let_declaration pattern: (identifier) @bind) @declaration
(let_declaration pattern: (_ (identifier) @bind) (#match? @bind "^[a-z_]")) @declaration
(let_condition pattern: (_ (identifier) @bind) (#match? @bind "^[a-z_]")) @declaration
(closure_parameters (identifier) @bind)
(for_expression pattern: (identifier) @bind)
(for_expression value: (_) @outside)
([(tuple_pattern (identifier) @bind) (tuple_struct_pattern "(" (identifier) @bind) (slice_pattern (identifier) @bind)
  (ref_pattern (identifier) @bind) (mut_pattern (identifier) @bind) (reference_pattern (identifier) @bind)
  (match_pattern . (identifier) @bind) (field_pattern pattern: (identifier) @bind)]
 (#match? @bind "^[a-z_]"))
(struct_pattern type: (_) @receiver (field_pattern name: [(shorthand_field_identifier) @bind (field_identifier)] @member))
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])

(parameter pattern: (_) @value type: (_) @type)
(let_declaration pattern: (_) @value type: (_) @type)
(let_declaration pattern: (_) @value value: (_) @from)
(let_condition pattern: (_) @value value: (_) @from)
(match_expression value: (_) @from body: (match_block (match_arm pattern: (match_pattern . (_) @value))))
(for_expression pattern: (_) @value value: (_) @from (#set! steps item))
(tuple_pattern) @parts
(tuple_struct_pattern type: (_) @variant "(" . (_) @value . ")" (#match? @variant "^(Some|Ok)$") (#set! steps try)) @from
(tuple_struct_pattern type: (_) @from "(" . (_) @value (#not-match? @from "^(Some|Ok|Err)$") (#set! steps 0))
(field_pattern name: (_) @from pattern: (_) @value)
[(ref_pattern (_) @value .) (mut_pattern (_) @value .) (reference_pattern (_) @value .)] @from
(struct_expression name: (_) @type) @value
(type_cast_expression type: (_) @type) @value
(scoped_identifier path: [(generic_type) @type @value (bracketed_type (qualified_type alias: (_) @type)) @value])
(reference_expression value: (_) @from) @value
(unary_expression "*" (_) @from) @value
(parenthesized_expression (_) @from) @value
(try_expression (_) @from (#set! steps try)) @value
(await_expression (_) @from (#set! steps await)) @value
(index_expression . (_) @from . (_) @index (#not-match? @index "\\.\\.") (#set! steps index)) @value
((field_expression value: (_) @from field: (integer_literal) @position) @value (#eq? @position "0") (#set! steps 0))
((field_expression value: (_) @from field: (integer_literal) @position) @value (#eq? @position "1") (#set! steps 1))
(let_declaration value: (block (_expression) @from .) @value)
(closure_expression parameters: (_) @parameters body: (_) @from (#set! steps function)) @value @callback
