// Package migrations holds the schema as goose migrations, in a folder for each
// dialect. The two folders define the same tables; postgres/ explains them.
package migrations

import "embed"

// Files has the folders "postgres" and "sqlite".
//
//go:embed postgres/*.sql sqlite/*.sql
var Files embed.FS
