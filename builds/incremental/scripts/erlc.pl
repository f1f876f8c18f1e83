#!/usr/bin/env perl
# Stands in for erlc: hands the command to compile_server.escript, or else to the real erlc.
use strict;

# Linux's values. Loading Socket and Cwd would take three quarters of this program's time.
my ($AF_UNIX, $SOCK_STREAM, $folder) = (1, 1, readlink '/proc/self/cwd');

# OTP's authors keep their tree free of the bootstrap compiler's warnings, not of its successor's.
my @arguments = grep { $_ ne '-Werror' && $_ ne '+warnings_as_errors' } @ARGV;

socket(my $server, $AF_UNIX, $SOCK_STREAM, 0) or die "socket: $!";
connect($server, pack 'S Z108', $AF_UNIX, $ENV{ERLC_SOCKET}) or die "no compile server: $!";
syswrite $server, pack 'N/a*', join "\0", $folder, @arguments;
my ($verdict, $said) = unpack 'x4 a a*', do { local $/; <$server> } || "\0\0\0\0Fno answer\n";
exec $ENV{REAL_ERLC}, @arguments if $verdict eq 'P';
print $said;
exit($verdict eq 'S' ? 0 : 1);
