use domain::Ecosystem::RubyGems;
use domain::GapKind::UnlistedCopy;

use super::{check, copy, look_for, read};

pub const GEMFILE: &str = "source 'https://registry.example'
group :development, :test do
  gem 'runner', git: 'https://git.example/runner'
end
gem 'web', '~> 1.0' # gem 'comment'
gem 'lint', '2.0', groups: %i[development test], require: false
";

pub const LOCK: &str = "GIT
  remote: https://git.example/runner
  specs:
    runner (3.0)
      util

GEM
  remote: https://registry.example/
  specs:
    lint (2.0)
    util (1.5)
    util (1.5-x86_64-linux)
    web (1.2)
      bundler (>= 1)
      util (>= 1)

PLATFORMS
  ruby

DEPENDENCIES
  lint (= 2.0)
  runner!
  web (~> 1.0)

CHECKSUMS
  web (1.2) sha256=aa

BUNDLED WITH
   2.6.2
";

#[test]
fn the_gemfile_gives_the_scope() {
    let files = [("Gemfile", GEMFILE), ("Gemfile.lock", LOCK)];
    check(
        &files,
        &["lint 2.0 dev", "runner 3.0 dev git > util 1.5", "util 1.5", "web 1.2 > util 1.5"],
    );
    check(
        &files[1..],
        &["lint 2.0", "runner 3.0 git > util 1.5", "util 1.5", "web 1.2 > util 1.5"],
    );
    assert_eq!(copy(&read(&files), "web").hashes, ["sha256:aa"]);
}

#[test]
fn a_gem_in_any_shipped_group_ships() {
    let gemfile = "group :test, :production do\n  gem 'lint'\nend\ngroup :test do\n  gem 'web'\nend\ngem 'runner'\n";
    check(
        &[("Gemfile", gemfile), ("Gemfile.lock", LOCK)],
        &["lint 2.0", "runner 3.0 git > util 1.5", "util 1.5", "web 1.2 dev > util 1.5"],
    );
}

#[test]
fn a_gemspec_alone_gives_ranges() {
    let gemspec = "Gem::Specification.new do |gem|\n  gem.name = 'app'\n  gem.add_dependency 'web', '>= 1', '< 2'\n  gem.add_development_dependency(%q<runner>.freeze, ['= 3.0'])\nend\n";
    check(
        &[("app.gemspec", gemspec)],
        &[
            "runner 3.0 dev > ?",
            "web (>= 1, < 2) > ?",
            "! Unlocked app.gemspec",
            "! Unlocked app.gemspec dev",
        ],
    );
}

#[test]
fn a_default_gem_is_never_absent() {
    assert_eq!(look_for(&[("Gemfile.lock", LOCK)], RubyGems, "rexml").1, [UnlistedCopy]);
    assert_eq!(look_for(&[("Gemfile.lock", LOCK)], RubyGems, "other").1, []);
}

#[test]
fn a_merge_conflict_is_a_gap() {
    check(
        &[("Gemfile.lock", &LOCK.replace("PLATFORMS", "<<<<<<< HEAD"))],
        &[
            "lint 2.0",
            "runner 3.0 git > util 1.5",
            "util 1.5",
            "web 1.2 > util 1.5",
            "! UnreadableFile Gemfile.lock",
        ],
    );
}
