<?php

// A command route: command = ["php", "consume.php", "app.db"]
// Exit 0 says delivered. After an exception the row is tried again.

declare(strict_types=1);

use Illuminate\Database\Connection;

require __DIR__ . '/db.php';

/** @param array{order: int, email: string} $event */
function ship(Connection $db, string $key, array $event): void
{
    $db->transaction(function () use ($db, $key, $event): void {
        if ($db->table('paddle_outbox_consumed')->insertOrIgnore(['idempotency_key' => $key]) === 0) {
            return; // a repeat
        }
        $db->table('shipments')->insert(['order_id' => $event['order'], 'email' => $event['email']]);
    });
}

ship(connect($argv[1]), getenv('OUTBOX_KEY') ?: throw new RuntimeException('OUTBOX_KEY is not set'),
    json_decode(stream_get_contents(STDIN), true, flags: JSON_THROW_ON_ERROR));
