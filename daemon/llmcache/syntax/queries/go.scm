(function_declaration name: (_) @name (#set! kind function)) @definition
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name
  (#set! kind method)) @definition
(method_elem name: (_) @name (#set! kind method)) @definition

(type_spec name: (_) @name type: (_) @type (#set! kind type)) @definition
(type_alias name: (_) @name type: (_) @type (#set! kind type)) @definition
(type_spec name: (_) @name type: (struct_type) @body (#set! kind class) (#set! keyword struct)) @definition
(type_spec
  name: (_) @name type: (interface_type) @body
  (#set! kind interface)) @definition
(field_declaration (field_identifier) @name type: (_) @type (#not-eq? @name "_") (#set! kind field) (#set! in field)) @definition
(field_declaration !name type: (_) @base)
(interface_type (type_elem . [(type_identifier) (qualified_type) (generic_type)] @base .))

(source_file
  [(const_declaration (const_spec (identifier) @name type: (_)? @type) @definition)
   (var_declaration
     [(var_spec (identifier) @name type: (_)? @type) @definition
      (var_spec_list (var_spec (identifier) @name type: (_)? @type) @definition)])]
  (#not-eq? @name "_") (#set! kind constant))

(import_spec !name path: (_) @import (#set! binds "(\\w+)(?:[./]v\\d+|[.-]go)?$"))
(import_spec name: [(package_identifier) (blank_identifier)] @import.alias path: (_) @import)
(import_spec name: (dot) path: (_) @import (#set! name "*"))

(call_expression
  function: (selector_expression field: (_) @run) @keyword
  arguments: (argument_list
    . [(interpreted_string_literal) (raw_string_literal)] @name . (func_literal parameters: (_) @takes))
  (#eq? @run "Run") (#match? @takes "testing\\.") (#set! kind test)) @definition
; Ginkgo.
(call_expression
  function: (identifier) @keyword arguments: (argument_list . (interpreted_string_literal) @name (func_literal))
  (#match? @keyword "^[FPX]?(Describe|Context|When|It|Specify)$") (#set! kind test)) @definition

(call_expression
  function: (selector_expression field: (_) @method) @callee
  arguments: (argument_list . (interpreted_string_literal) @name . (_)) @definition
  (#match? @callee "\\.(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|Any|Handle|HandleFunc)$|^(r|app|mux|\\w*[rR]outer|\\w*[gG]roup)\\.(Get|Post|Put|Patch|Delete|Head|Options)$")
  (#set! narrow "\"(?:(?P<method>[A-Z]+) +)?(?P<path>/[^\"]*)") (#set! kind route))

(short_var_declaration
  left: (expression_list . (identifier) @name .) right: (expression_list . (func_literal) @value .)
  (#set! kind function)) @definition
