#!/usr/bin/env perl
# Stands in for the C compiler while configure runs, and remembers its answer to each test
# program. autoconf's own cache goes by a test's name, so it would hide a commit that changes one.
use strict;
use Digest::MD5 'md5_hex';

my ($name) = $0 =~ m{([^/]+)$};
$ENV{PATH} = $ENV{REAL_PATH};

sub slurp { open(my $file, '<:raw', $_[0]) or return; local $/; return scalar(<$file>) // '' }
sub spew { open(my $file, '>:raw', $_[0]) or return; print $file $_[1]; return close $file }

my @sources = grep { /^conftest\.(c|cpp)$/ } @ARGV;
my $program = @sources == 1 ? slurp($sources[0]) : undef;
my ($output) = "@ARGV" =~ /(?:^| )-o (conftest(?:\.o)?)(?: |$)/;
$output //= 'conftest.o' if grep { $_ eq '-c' } @ARGV;

# The key covers the arguments and the program, and the cache's name covers the toolchain. So the
# compiler is asked whenever it might read anything else, and an unknown argument is such a case.
my $TOOLCHAIN = qr{^(/usr(/local)?/include(/.*)?|(/usr(/local)?)?/lib(64)?/?)$};
my $FOLDER_OPTION = qr/-I|-L|-isystem|-iquote|-idirafter/;
my $PLAIN_OPTION = qr/^-(?: [cEw] | [DU].+ | O\w* | g\d? | l[\w.+-]+ | std=\S+ | W(?![alp],)[\w=+-]*
    | [fm](?!.*(?:profile|plugin|coverage|dump|list))[\w+-]+(?:=[\w+,-]+)?
    | Wl(?:,-z,[\w=-]+|,--?(?:as-needed|no-[\w-]+|export-dynamic|B(?:static|dynamic|symbolic)))+
    | pedantic | pthread | rdynamic | shared | static | (?:no-)?pie )$/x;

sub adds_nothing {
    my ($folder) = @_;
    return 0 if $folder =~ m{^=|^\$|\.\.};
    return 1 if $folder =~ $TOOLCHAIN || $ENV{SSL} && index("$folder/", "$ENV{SSL}/") == 0;
    return 1 if length $folder && !-e $folder;
    opendir(my $entries, $folder) or return 0;
    return !grep { !/^\.\.?$/ } readdir $entries;
}

sub arguments_read_more {
    my @words = @ARGV;
    while (defined(my $word = shift @words)) {
        if ($word =~ /^$FOLDER_OPTION(.*)/s) {
            return 1 if !adds_nothing(length $1 ? "$1" : shift(@words) // '');
        } elsif ($word eq '-o') {
            return 1 if !$output || shift(@words) ne $output;
        } elsif ($word ne $sources[0] && $word !~ $PLAIN_OPTION) {
            return 1;
        }
    }
    my @paths = grep { length } @ENV{qw(CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH)};
    return grep { !adds_nothing($_) } map { split /:/, $_, -1 } @paths;
}

# Only <name> is sure to be looked up in those folders and nowhere else.
sub program_reads_more {
    my $directive = qr/\#\s*(?:include(?:_next)?|import|embed)\b|__has_include\w*\s*\(/;
    return $program =~ m{$directive(?!\s*<(?!/|[^>]*\.\.))|\.incbin|\.include\b};
}

exec $name, @ARGV
    if !defined $program || !($output || grep { $_ eq '-E' } @ARGV)
       || arguments_read_more() || program_reads_more();

# Every program starts with all of configure's findings so far. Those that it never names, and
# that no system header reads, would only turn one new finding into a miss for all later tests.
my %uses;
$uses{$_}++ for $program =~ /\b((?:HAVE|ETHR|ERTS|SIZEOF|PACKAGE)_\w+)/g;
$program =~ s/^#define (\w+) .*\n/($uses{$1} || 0) == 1 ? '' : $&/gme if $output;

mkdir $ENV{ANSWERS};
my $entry = "$ENV{ANSWERS}/" . md5_hex(join "\0", $name, @ARGV, $program);
my ($digest, $answer) = unpack 'a32 a*', slurp($entry) // '';
if ($digest ne md5_hex($answer)) {
    unlink $output if $output;
    my $child = fork // die "cannot fork: $!";
    if (!$child) {
        open STDOUT, '>', "conftest.$$.out" and open STDERR, '>', "conftest.$$.err" or exit 126;
        exec $name, @ARGV or exit 127;
    }
    waitpid $child, 0;
    my $status = $? & 127 ? 128 + ($? & 127) : $? >> 8;
    my @said = map { my $text = slurp($_); unlink $_; $text // '' } map "conftest.$child.$_", qw(out err);
    $answer = pack 'C (N/a*)3', $status, @said, ($output && slurp($output)) // '';
    # A "no" that came from the machine would silently configure a different emulator.
    if ($status > 1 || $said[1] =~ /No space left|quota exceeded|Killed|[Cc]annot allocate/) {
        spew("$ENV{ERL_TOP}/.disturbed", $said[1]);
    } elsif (spew("$entry.$$", md5_hex($answer) . $answer)) {
        rename "$entry.$$", $entry;
    }
}
my ($status, $out, $err, $made) = unpack 'C (N/a*)3', $answer;
if (length $made) { spew($output, $made) or die "cannot write $output: $!"; chmod 0755, $output }
print STDOUT $out;
print STDERR $err;
exit $status;
