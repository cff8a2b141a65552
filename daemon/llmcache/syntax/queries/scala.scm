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
