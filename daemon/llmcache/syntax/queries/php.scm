(class_declaration name: (_) @name (#set! kind class)) @definition
(trait_declaration name: (_) @name (#set! kind class) (#set! keyword trait)) @definition
(interface_declaration name: (_) @name (#set! kind interface)) @definition
(enum_declaration name: (_) @name (#set! kind enum)) @definition
(function_definition name: (_) @name (#set! kind function)) @definition
(method_declaration name: (_) @name (#set! kind method)) @definition
(assignment_expression
  left: (variable_name) @name right: [(anonymous_function) (arrow_function)] @value (#set! kind function)) @definition
(const_declaration type: (_)? @type (const_element . (name) @name) (#set! kind constant)) @definition
(property_declaration
  type: (_)? @type (property_element name: (variable_name (name) @name)) (#set! kind field)) @definition
(property_promotion_parameter
  type: (_)? @type name: (variable_name (name) @name) (#set! kind field) (#set! in_method)) @definition
(enum_case name: (_) @name (#set! kind field)) @definition
(anonymous_class
  (base_clause)? @bases (class_interface_clause)? @bases body: (_ (method_declaration name: (_) @describes)))
(use_declaration [(name) (qualified_name)] @base)

(namespace_use_declaration !body (namespace_use_clause) @import
  (#set! narrow "(?:(?:function|const)\\s+)?(?P<import>.+)") (#set! paths "\\"))
(namespace_use_declaration (namespace_name) @import body: (_) @import (#set! paths "\\"))
([(require_expression (_ . (string_content) @import .)) (require_once_expression (_ . (string_content) @import .))
  (include_expression (_ . (string_content) @import .)) (include_once_expression (_ . (string_content) @import .))]
 (#set! name "*"))

; Pest.
(function_call_expression
  function: (name) @keyword
  arguments: (arguments . (argument [(string) (encapsed_string)] @name) . (argument [(anonymous_function) (arrow_function)]))
  (#any-of? @keyword "test" "it" "describe") (#set! kind test)) @definition

([(scoped_call_expression
    scope: (_) @router name: (_) @method
    arguments: (arguments . (argument [(string) (encapsed_string)] @name @path) . (argument)) @definition)
  (member_call_expression
    object: (variable_name) @router name: (_) @method
    arguments: (arguments . (argument [(string) (encapsed_string)] @name @path) . (argument)) @definition)]
 (#any-of? @router "Route" "$app" "$router" "$routes" "$group")
 (#any-of? @method "get" "post" "put" "patch" "delete" "options" "any") (#set! kind route))
((attribute . (name) @route) @name
 (#eq? @route "Route")
 (#set! narrow "(?P<name>\\w+)\\(\\s*(?:path:\\s*)?[\"'](?P<path>[^\"']*)(?s:.*?\\bmethods:\\s*(?P<method>\\[[^\\]]*|.\\w+))?")
 (#set! decorates))
