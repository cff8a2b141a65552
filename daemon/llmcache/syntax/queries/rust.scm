(function_item name: (_) @name (#set! kind function)) @definition
(function_signature_item name: (_) @name (#set! kind function)) @definition
; What belongs to a trait is as public as the trait, with no `pub`.
([(trait_item body: (_ [(function_item name: (_) @name) (function_signature_item name: (_) @name)] @definition))
  (impl_item trait: (_) body: (_ (function_item name: (_) @name) @definition))]
 (#set! kind method) (#set! public))
(macro_definition name: (_) @name @signature (#set! kind function) (#set! keyword "macro_rules!")) @definition
(struct_item name: (_) @name body: (ordered_field_declaration_list)? @type (#set! kind class) (#set! keyword struct)) @definition
(union_item name: (_) @name (#set! kind class) (#set! keyword union)) @definition
(enum_item name: (_) @name (#set! kind enum)) @definition
(trait_item name: (_) @name (#set! kind interface) (#set! keyword trait)) @definition
(type_item name: (_) @name type: (_) @type (#set! kind type)) @definition
(associated_type name: (_) @name (#set! kind type)) @definition
(mod_item name: (_) @name (#set! kind module) (#set! keyword mod)) @definition
(const_item name: (_) @name type: (_) @type (#not-eq? @name "_") (#set! kind constant) (#set! outermost)) @definition
(static_item name: (_) @name type: (_) @type (#set! kind constant) (#set! outermost)) @definition
(impl_item
  type_parameters: (_)? @generics trait: (_)? @bases type: (_) @name @type
  (#set! narrow "(?:'\\w+|\\b(?:mut|dyn|const)\\b|\\w+::|\\W)*+(?P<name>\\w+)|.")
  (#set! kind section) (#set! keyword impl) (#set! label "impl {bases} for {name}")) @definition

(enum_variant name: (_) @name body: (ordered_field_declaration_list)? @type (#set! kind field) (#set! public)) @definition
(field_declaration name: (_) @name type: (_) @type (#set! kind field)) @definition
(enum_variant
  body: (_ (field_declaration name: (_) @name type: (_) @type) @definition)
  (#set! kind field) (#set! in field) (#set! public))

(attribute_item) @attribute
(use_declaration argument: (_) @import (#set! paths "::"))
(mod_item name: (_) @import @import.name !body (#set! module self))
(extern_crate_declaration name: (_) @import alias: (_)? @import.alias (#set! binds "(.+)"))

; A macro that is named for tests, or stands in their module, and takes a name first.
([(macro_invocation macro: (identifier) @keyword @tests (token_tree . [(identifier) (string_literal)] @name)) @definition
  (mod_item
    name: (_) @tests
    body: (_ [(macro_invocation macro: (identifier) @keyword (token_tree . (identifier) @name)) @definition
              (expression_statement
                (macro_invocation macro: (identifier) @keyword (token_tree . (identifier) @name)) @definition)]))]
 (#match? @tests "test") (#not-match? @definition "^\\w+!\\s*.\\s*(#|(pub|fn|use|static|const|mod|impl|struct|if)\\b)")
 (#set! kind test) (#set! outermost))

(attribute_item
  (attribute (identifier) @name @method arguments: (_ . (string_literal) @path))
  (#any-of? @method "get" "post" "put" "patch" "delete" "head" "options") (#set! decorates))
(call_expression
  function: (field_expression field: (_) @route)
  arguments: (arguments . (string_literal) @name @path . (call_expression function: (_) @method)) @definition
  (#eq? @route "route") (#set! kind route))
