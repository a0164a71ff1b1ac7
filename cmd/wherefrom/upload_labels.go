package main

import (
	"cmp"
	"os"

	"github.com/wherefrom/wherefrom/internal/model"
)

// orFromCI fills in what the flags leave open from GitHub's or GitLab's variables. The version is the tag, or else the branch.
func (l labelFlags) orFromCI() model.Labels {
	return model.Labels{
		Project: cmp.Or(l.Project, os.Getenv("GITHUB_REPOSITORY"), os.Getenv("CI_PROJECT_PATH")),
		Version: cmp.Or(l.Version, os.Getenv("GITHUB_REF_NAME"), os.Getenv("CI_COMMIT_TAG"), os.Getenv("CI_COMMIT_REF_NAME")),
		Commit:  cmp.Or(l.Commit, os.Getenv("GITHUB_SHA"), os.Getenv("CI_COMMIT_SHA")),
	}
}
