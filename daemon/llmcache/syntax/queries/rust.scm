(function_item name: (_) @name (#set! kind function)) @definition
(function_signature_item name: (_) @name (#set! kind function)) @definition
; What belongs to a trait is as public as the trait, with no `pub`.
([(trait_item body: (_ [(function_item name: (_) @name) (function_signature_item name: (_) @name)] @definition))
  (impl_item trait: (_) body: (_ (function_item name: (_) @name) @definition))]
 (#set! kind method) (#set! public))
(macro_definition name: (_) @name @signature (#set! kind function) (#set! keyword "macro_rules!")) @definition
(struct_item name: (_) @name (#set! kind class) (#set! keyword struct)) @definition
(union_item name: (_) @name (#set! kind class) (#set! keyword union)) @definition
(enum_item name: (_) @name (#set! kind enum)) @definition
(trait_item name: (_) @name (#set! kind interface) (#set! keyword trait)) @definition
(type_item name: (_) @name (#set! kind type)) @definition
(associated_type name: (_) @name (#set! kind type)) @definition
(mod_item name: (_) @name (#set! kind module) (#set! keyword mod)) @definition
(const_item name: (_) @name (#not-eq? @name "_") (#set! kind constant) (#set! outermost)) @definition
(static_item name: (_) @name (#set! kind constant) (#set! outermost)) @definition
(impl_item
  trait: (_)? @bases type: (_) @name
  (#set! narrow "(?:'\\w+|\\b(?:mut|dyn|const)\\b|\\w+::|\\W)*+(?P<name>\\w+)|.")
  (#set! kind section) (#set! keyword impl) (#set! label "impl {bases} for {name}")) @definition

(attribute_item) @attribute
(use_declaration argument: (_) @import (#set! paths "::"))
(mod_item name: (_) @import @import.name !body (#set! module self))
(extern_crate_declaration name: (_) @import alias: (_)? @import.alias (#set! binds "(.+)"))

; Uses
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
