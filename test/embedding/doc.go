// Package embedding tests docs/embedding.md, by building its programs in a module outside the repository.
package embedding
