package names_test

import (
	"testing"

	"github.com/wherefrom/wherefrom/symbolize/names"
)

func TestFromSignature(t *testing.T) {
	for signature, want := range map[string]string{
		"main":          "main",
		"_ZN3net3sumEi": "net::sum",
		"net::Ring<int, 4>::push(int const&) const &&":                   "net::Ring<int, 4>::push",
		"unsigned int* net::sum<int>(int (*)(int)) [clone .isra.6]":      "net::sum<int>",
		"net::name[abi:cxx11]() (.cold)":                                 "net::name",
		"(anonymous namespace)::Writer::~Writer()":                       "(anonymous namespace)::Writer::~Writer",
		"bool net::operator< <int>(net::A<int>, net::A<int>)":            "net::operator< <int>",
		"net::A::operator unsigned int() const":                          "net::A::operator unsigned int",
		"net::A::operator()(int)":                                        "net::A::operator()",
		"net::A::operator()":                                             "net::A::operator()",
		"net::A::operator->()":                                           "net::A::operator->",
		"auto f() const::{lambda(auto:1)#1}::operator()<int>(int) const": "f() const::{lambda(auto:1)#1}::operator()<int>",
		"static char *copy(const char *)":                                "copy",
		"non-virtual thunk to net::A::f()":                               "non-virtual thunk to net::A::f",
		"net::A::`scalar deleting destructor'(unsigned int)":             "net::A::`scalar deleting destructor'",
		"<stock::Item as core::fmt::Debug>::fmt::h0123456789abcdef":      "<stock::Item as core::fmt::Debug>::fmt",
		"-[NSObject(Shop) total:]":                                       "-[NSObject(Shop) total:]",
		"closure #1 in Cart.total()":                                     "closure #1 in Cart.total",
		"main.(*Cart).Total":                                             "main.(*Cart).Total",
	} {
		if got := names.FromSignature(signature); got != want {
			t.Errorf("%s: got %q, want %q", signature, got, want)
		}
	}
}

func TestScopeSet(t *testing.T) {
	want := map[string]string{
		"shop::Cart::Cart()":                         "shop",
		"shop::Cart::Line::size() const":             "shop",
		"shop::tax::Rate<a::b>::of(int)":             "shop::tax",
		"shop::tax::round(int)":                      "shop::tax",
		"shop::(anonymous namespace)::Helper::run()": "shop",
		"Unknown::run()":                             "",
	}
	scopes := names.ScopeSet{}
	for signature := range want {
		scopes.Add(names.FromSignature(signature), signature)
	}
	for signature, namespace := range want {
		if got := scopes.Namespace(names.FromSignature(signature)); got != namespace {
			t.Errorf("%s: got %q, want %q", signature, got, namespace)
		}
	}
}

func TestWithoutParameters(t *testing.T) {
	for name, want := range map[string]string{
		"int net::sum<int>(int, int) const &": "int net::sum<int>",
		"Less::operator()(int, int) const":    "Less::operator()",
		"Less::operator()":                    "Less::operator()",
		"operator()":                          "operator()",
		"main.(*Truck).Cost":                  "main.(*Truck).Cost",
	} {
		if got := names.WithoutParameters(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
