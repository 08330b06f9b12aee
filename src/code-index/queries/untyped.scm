; Patterns for JavaScript nodes that have other names in the TypeScript grammar.
(formal_parameters (identifier) @parameter)
(class_heritage [(identifier) (member_expression)] @base)
(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @holder) @method
(field_definition property: (_) @name) @field
