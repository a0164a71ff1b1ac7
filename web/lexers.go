package web

import (
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// A language is enough of one to colour it. Chroma's own lexers take over 20 ms to register,
// which every run of the program would pay.
type language struct {
	extensions string
	// These are patterns.
	comment, literal, directive string
	keywords                    string
}

const (
	slashComment = `//.*|/\*[\s\S]*?(?:\*/|\z)`
	quoted       = `"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'`
	preprocessor = `^[ \t]*#[ \t]*\w+`
)

var languages = [...]language{
	{
		"c h cc cpp cxx c++ hh hpp hxx inl ipp tcc inc m mm cu cmm", slashComment, quoted, preprocessor,
		`alignas auto bool break case catch char class const consteval constexpr continue decltype default delete do double else enum
		explicit extern false final float for friend goto if inline int long mutable namespace new noexcept nullptr operator override private
		protected public return short signed sizeof static struct switch template this throw true try typedef typename union unsigned using
		virtual void volatile while`,
	},
	{
		"rs", slashComment, `r(#*)"[\s\S]*?"\1|` + quoted, `#!?\[.*\]|\w+!(?=[(\[{])`,
		`as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod move mut pub ref
		return self static struct super trait true type unsafe use where while`,
	},
	{
		"go", slashComment, "`[^`]*`|" + quoted, "",
		`break case chan const continue default defer else fallthrough false for func go goto if import interface map nil package range
		return select struct switch true type var`,
	},
	{
		"hs hsc hs-boot", `--+(?![!#$%&*+./<=>?@^|~:]).*|\{-[\s\S]*?(?:-\}|\z)`, quoted, `\{-#[\s\S]*?#-\}|` + preprocessor,
		`case class data deriving do else forall foreign hiding if import in infix infixl infixr instance let module newtype of qualified then type where`,
	},
	{
		"ml mli mll mly sml sig fun", `\(\*[\s\S]*?(?:\*\)|\z)`, quoted, `\[@+[^\]\n]*\]`,
		`and andalso as assert begin case class datatype do done downto else end exception external false fn for fun function functor handle if
		in include inherit lazy let local match method module mutable new object of open orelse raise rec sig signature struct structure then
		to true try type val when while with`,
	},
	{"s asm", slashComment + `|# .*`, quoted, preprocessor + `|^[ \t]*\.\w+`, ""},
}

func (l *language) rules() chroma.Rules {
	var rules []chroma.Rule
	add := func(pattern string, kind chroma.TokenType) {
		if pattern != "" {
			rules = append(rules, chroma.Rule{Pattern: pattern, Type: kind})
		}
	}
	add(l.directive, chroma.CommentPreproc)
	add(`[ \t]+|\n`, chroma.Text)
	add(l.comment, chroma.Comment)
	add(l.literal, chroma.String)
	add(`\d[\w.]*`, chroma.Number)
	if l.keywords != "" {
		add(`(?:`+strings.Join(strings.Fields(l.keywords), "|")+`)(?![\w'])`, chroma.Keyword)
	}
	add(`[A-Z]\w*'*`, chroma.NameClass)
	add(`\w+'*|.`, chroma.Text)
	return chroma.Rules{"root": rules}
}

// lexers has a lexer for each extension. It compiles its patterns when it is first used.
var lexers = sync.OnceValue(func() map[string]chroma.Lexer {
	byExtension := map[string]chroma.Lexer{}
	for i := range languages {
		lexer := chroma.MustNewLexer(&chroma.Config{}, languages[i].rules)
		for extension := range strings.FieldsSeq(languages[i].extensions) {
			byExtension["."+extension] = lexer
		}
	}
	byExtension[""] = byExtension[".h"] // as in <vector>
	return byExtension
})

var tokenClasses = map[chroma.TokenType]string{
	chroma.Comment: "comment", chroma.CommentPreproc: "directive", chroma.String: "string",
	chroma.Number: "number", chroma.Keyword: "keyword", chroma.NameClass: "capital",
}

// tokenize cuts a file's text into pieces with their classes. An unknown language is one piece.
func tokenize(file, text string) []piece {
	if lexer := lexers()[strings.ToLower(path.Ext(file))]; lexer != nil {
		if tokens, err := chroma.Tokenise(chroma.Coalesce(lexer), &chroma.TokeniseOptions{State: "root"}, text); err == nil {
			pieces := make([]piece, len(tokens))
			for i, token := range tokens {
				pieces[i] = piece{Text: token.Value, Class: tokenClasses[token.Type]}
			}
			return pieces
		}
	}
	return []piece{{Text: text}}
}
