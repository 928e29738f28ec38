# The container's only way out; its arguments are its address and ports.
# Every name resolves to this relay, which carries each connection
# over its stdin and stdout in frames: kind (1 byte), connection (4), length (4), data.
# Every Debian image has Perl, which starts in a fraction of Node's time and memory.
use strict;
use Fcntl qw(F_SETFL O_NONBLOCK);
use IO::Select;
use Socket qw(:DEFAULT IPPROTO_TCP TCP_NODELAY);

my ($READY, $OPEN, $DATA, $END) = 0 .. 3;
my ($FRAME, $HEADER, $CHUNK, $MOST_CONNECTIONS) = ("C N N/a", 9, 256 * 1024, 512);
my ($address, @ports) = @ARGV;
my ($readers, $writers, $host) = (IO::Select->new, IO::Select->new, IO::Select->new);
my (%connections, $last_number, $unread, $for_host);
$SIG{PIPE} = "IGNORE";

# Writes what fits, and never waits. Whether more is left; nothing is, if the reader has gone.
sub write_some {
    my ($handle, $unsent) = @_;
    my $sent = syswrite($handle, $$unsent) // ($!{EAGAIN} ? 0 : length $$unsent);
    substr($$unsent, 0, $sent, "");
    return length $$unsent;
}

sub to_host { write_some(\*STDOUT, \$for_host) or $writers->remove(\*STDOUT) }

sub emit {
    $for_host .= pack($FRAME, @_);
    $writers->add([\*STDOUT, \&to_host]);
}

sub bound {
    my ($type, $ip, $port) = @_;
    socket(my $socket, AF_INET, $type, 0) or die $!;
    bind($socket, pack_sockaddr_in($port, inet_aton($ip))) or die $!;
    fcntl($socket, F_SETFL, O_NONBLOCK);
    return $socket;
}

sub answer_name {
    my ($names) = @_;
    my $from = recv($names, my $query, 512, 0) or return;
    my $end = 12;
    $end += vec($query, $end, 8) + 1 while vec($query, $end, 8);
    return if ($end += 5) > length $query;
    my $wants_ipv4 = substr($query, $end - 4, 2) eq "\0\1" ? 1 : 0;
    my $header = pack("a2 n5", $query, 0x8580, 1, $wants_ipv4, 0, 0);
    my $record = pack("n3 N n/a", 0xc00c, 1, 1, 60, inet_aton($address));
    send($names, $header . substr($query, 12, $end - 12) . $record x $wants_ipv4, 0, $from);
}

sub take_connection {
    accept(my $socket, $_[0]) or return;
    return if keys %connections >= $MOST_CONNECTIONS;
    fcntl($socket, F_SETFL, O_NONBLOCK);
    setsockopt($socket, IPPROTO_TCP, TCP_NODELAY, 1);
    my $number = ++$last_number;
    $connections{$number} = { socket => $socket, unsent => "" };
    $readers->add([$socket, \&from_client, $number]);
    emit($OPEN, $number);
}

sub from_client {
    my ($socket, $number) = @_;
    my $size = sysread($socket, my $data, $CHUNK);
    return emit($DATA, $number, $data) if $size;
    return if !defined $size && $!{EAGAIN};
    $readers->remove($socket);
    $connections{$number}{client_ended} = 1;
    to_client($socket, $number);
}

sub to_client {
    my ($socket, $number) = @_;
    my $connection = $connections{$number} or return;
    return $writers->add([$socket, \&to_client, $number]) if write_some($socket, \$connection->{unsent});
    $writers->remove($socket);
    shutdown($socket, SHUT_WR) if $connection->{host_ended};
    return if !$connection->{client_ended};
    delete $connections{$number};
    emit($END, $number);
}

sub from_host {
    # When the runner is gone, the container ends too.
    sysread(STDIN, $unread, $CHUNK, length $unread) or exit;
    while (length $unread >= $HEADER) {
        my $end = $HEADER + unpack("x5 N", $unread);
        last if length $unread < $end;
        my ($kind, $number, $data) = unpack($FRAME, substr($unread, 0, $end, ""));
        my $connection = $connections{$number} or next;
        $connection->{unsent} .= $data;
        $connection->{host_ended} = $kind == $END;
        to_client($connection->{socket}, $number);
    }
}

fcntl(STDOUT, F_SETFL, O_NONBLOCK);
$_->add([\*STDIN, \&from_host]) for $readers, $host;
$readers->add([bound(SOCK_DGRAM, "127.0.0.1", 53), \&answer_name]);
for my $port (@ports) {
    my $server = bound(SOCK_STREAM, $address, $port);
    listen($server, SOMAXCONN) or die $!;
    $readers->add([$server, \&take_connection]);
}
emit($READY);
while (1) {
    # Clients wait while the host is behind. The host is always heard, or each might wait for the other.
    for my $ready (map { @$_ } IO::Select->select(length $for_host ? $host : $readers, $writers)) {
        my ($socket, $handle, $number) = @$ready;
        $handle->($socket, $number);
    }
}
