(formal_parameters (identifier) @bind)
(field_definition property: (_) @write value: (_)? @from)
