// Package schemaregistry registers the schema_registry_decode processor, which turns
// Avro, Protobuf and JSON Schema records into JSON. Importing it is enough:
//
//	import _ "example.com/tidemark/plugin/schemaregistry"
//
// It replaces Redpanda Connect's processor of that name, and has its field names.
package schemaregistry
