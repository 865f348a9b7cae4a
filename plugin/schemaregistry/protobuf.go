package schemaregistry

import (
	"context"
	"embed"
	"fmt"
	"io"
	"slices"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/twmb/franz-go/pkg/sr"
	// Registries know these types, so schemas import them with no reference.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// rootFile is the name given to the schema of a record, which has none in the registry.
const rootFile = "(record).proto"

//go:embed imports
var confluentImports embed.FS

type protobufFormat struct{ json protojson.MarshalOptions }

func (f protobufFormat) compile(text string, references []reference) (decoder, error) {
	files, err := compileFiles(text, references)
	if err != nil {
		return nil, err
	}
	types := files.AsResolver()
	f.json.Resolver = types
	hasDecimals := slices.ContainsFunc(files, func(file linker.File) bool { return file.FindImportByPath(decimalFile) != nil })
	return func(payload []byte, hadHeader bool) ([]byte, error) {
		if !hadHeader { // Such a record has no message indexes either, and holds the first message.
			payload = append([]byte{0}, payload...)
		}
		descriptor, payload, err := splitMessageIndexes(files[0], payload)
		if err != nil {
			return nil, err
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := (proto.UnmarshalOptions{Resolver: types}).Unmarshal(payload, message); err != nil {
			return nil, err
		}
		document, err := f.json.Marshal(message)
		if err != nil {
			return nil, err
		}
		if hasDecimals {
			return f.withDecimalsAsNumbers(document, descriptor)
		}
		return compactJSON(document) // protojson varies its spaces from build to build.
	}, nil
}

// compileFiles returns the record's file, and then those of its references.
func compileFiles(text string, references []reference) (linker.Files, error) {
	names, sources := []string{rootFile}, map[string]string{rootFile: text}
	for _, ref := range references {
		names = append(names, ref.name)
		sources[ref.name] = ref.text
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.CompositeResolver{
		&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)},
		&protocompile.SourceResolver{Accessor: func(path string) (io.ReadCloser, error) { return confluentImports.Open("imports/" + path) }},
		protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
			file, err := protoregistry.GlobalFiles.FindFileByPath(path)
			return protocompile.SearchResult{Desc: file}, err
		}),
	})}
	return compiler.Compile(context.Background(), names...)
}

// splitMessageIndexes reads the path, among a file's nested messages, to the one that the record holds.
func splitMessageIndexes(file protoreflect.FileDescriptor, payload []byte) (protoreflect.MessageDescriptor, []byte, error) {
	indexes, rest, err := new(sr.ConfluentHeader).DecodeIndex(payload, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("its message indexes cannot be read: %w", err)
	}
	var message protoreflect.MessageDescriptor
	messages := file.Messages()
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() {
			return nil, nil, fmt.Errorf("it names message number %d, where the schema has %d", index+1, messages.Len())
		}
		message = messages.Get(index)
		messages = message.Messages()
	}
	return message, rest, nil
}
